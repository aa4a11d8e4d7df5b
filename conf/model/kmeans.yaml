name: kmeans
_target_: goodnoise.models.linear.MatchedKMeans
n_init: 10
