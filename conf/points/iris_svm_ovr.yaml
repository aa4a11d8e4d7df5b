defaults:
  - iris_svm
