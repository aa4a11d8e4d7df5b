"""Training a network on images. Its schema is `config.network`, which `training` and `data` take too."""
