"""The methods of training a network, besides the published GA."""
