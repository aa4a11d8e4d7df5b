"""How PyTorch's threads wait for one another."""

import os

_SPINS = 300


def brief_spinning() -> dict[str, str]:
    """What to add to the environment before torch is imported. Nothing if the user has chosen.

    By default a thread of GNU OpenMP spins for milliseconds before it sleeps. Beside another busy program,
    it then holds the core that its partner needs, and each small operation takes a whole time slice.
    """
    return (
        {} if {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys() else {"GOMP_SPINCOUNT": str(_SPINS)}
    )
