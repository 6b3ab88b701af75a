"""Stage 6: saving the model, predicting, monitoring, exporting and serving."""
