name: iris_kmeans
noise: {count: 5, label: 1, mean: [-0.2, -0.4], variance: [0.01, 0.01]}
rectifying: {count: 5, label: 1, mean: [-0.2, -0.5], variance: [0.10, 0.05]}
excessive: 10
