name: wine_svm
noise: {count: 5, label: 2, mean: [-0.2, 0.2], variance: [0.05, 0.01]}
rectifying: {count: 2, label: 1, mean: [0.1, 0.3], variance: [0.10, 0.01]}
excessive: 20
