name: svm
_target_: sklearn.svm.SVC
kernel: linear
C: 1.0
