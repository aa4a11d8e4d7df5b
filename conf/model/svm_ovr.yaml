# One against the rest, as the paper's text says. Its numbers are those of `svm`, which is one against one.
name: svm_ovr
_target_: sklearn.multiclass.OneVsRestClassifier
estimator: {_target_: sklearn.svm.SVC, kernel: linear, C: 1.0}
