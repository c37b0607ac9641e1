"""Images as rows of colours, and back. Importing this package needs Pillow."""

from rbfga._utils.extras import require

require("PIL.Image", "image")
