"""The methods of finding a codebook, besides the published GA."""
