name: lasso
_target_: goodnoise.models.linear.LassoClassifier
alpha: 0.01
