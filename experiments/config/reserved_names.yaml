# The packaged files that the papers' results rest on. Any other gives way to a file of the same name in
# --config-dir. Add no name here: a user may already keep a file that has it.
budget: [paper, quick, smoke]
dataset: [australian, balance, breast, cars, cifar10, diabetes, folder, iris, mnist, mnist5k, signal,
  stl10, svhn, toy, toy_wide, wine]
hydra/launcher: [slurm]
model: [dlsr, kmeans, lasso, lda, lenet, lenet5, nin, none, plain_svhn, resnet110_modified, resnet110_preact,
  resnet18, resnet_stl10, svm, svm_ovr]
noise: [gaussian, none, occlusion, salt_pepper, uniform]
points: [iris_kmeans, iris_svm, iris_svm_ovr, toy_kmeans, toy_svm, toy_svm_ovr, toy_wide_lda, wine_kmeans,
  wine_svm, wine_svm_ovr]
recipe: [caffe_full, caffe_lenet, constant, nin, none, resnet_cifar, resnet_stl10]
regularizer: [dropblock, none, patchshuffle, spatial_dropout]
study: [describe, dimension_noise, network, rectify, resonance]
table: [figure1, figure2, figure3, pi-figure1, pi-figure2, pi-figure3, pi-figure4, pi-figure5, pi-figure6,
  pi-resonance, pi-table1, pi-table2, pi-table3, table1, table2, table3, table4, table5]
test_noise: [gaussian, none, occlusion, salt_pepper, uniform]
