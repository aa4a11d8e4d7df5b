name: toy_svm
noise: {count: 20, label: 0, mean: [0.5, 0.8], variance: [0.001, 0.001]}
rectifying: {count: 30, label: 1, mean: [0.8, 0.2], variance: [0.001, 0.001]}
excessive: 40
