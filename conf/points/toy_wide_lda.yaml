name: toy_wide_lda
noise: {count: 20, label: 0, mean: [1.3, 1.0], variance: [0.001, 0.001]}
rectifying: {count: 20, label: 1, mean: [0.3, 1.0], variance: [0.001, 0.001]}
excessive: 40
