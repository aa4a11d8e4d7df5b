# Positive-incentive Noise: 50 epochs on STL-10. The paper names no momentum; 0 is its literal reading.
name: constant
steps: 1250
epochs: null
batch_size: 200
lr: 0.01
momentum: 0.9
weight_decay: 0.0
schedule: {length: 1250}
preprocessing: {subtract: 127.5, divide: 127.5}
pad: 0
flip: false
