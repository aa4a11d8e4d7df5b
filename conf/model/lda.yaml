name: lda
_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis
