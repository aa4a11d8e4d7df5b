name: dlsr
_target_: goodnoise.models.linear.DLSR
alpha: 1.0
