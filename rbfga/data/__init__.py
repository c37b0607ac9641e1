"""Data as the algorithms need it: what cells mean, and training rows."""
