defaults:
  - wine_svm
