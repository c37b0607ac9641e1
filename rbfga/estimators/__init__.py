"""The scikit-learn estimators: from a table to a search, and from its result to a model."""
