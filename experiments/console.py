"""What the commands print. Markup is off, so that users' names print as they are."""

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False)


def say(message: str = "") -> None:
    console.print(message, soft_wrap=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in [("days", 86400), ("h", 3600), ("min", 60)]:
        if seconds >= 1.5 * length:
            return f"{seconds / length:.{int(seconds < 10 * length)}f} {unit}"
    return f"{seconds:.0f} s"
