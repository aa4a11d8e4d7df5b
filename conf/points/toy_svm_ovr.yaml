defaults:
  - toy_svm
