"""RBF networks: the model, the methods that train it, and the estimators."""
