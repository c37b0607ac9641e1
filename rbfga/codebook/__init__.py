"""Vector quantization: the problem, the methods that solve it, and the estimator."""
