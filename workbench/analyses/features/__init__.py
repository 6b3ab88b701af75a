"""What the Features stage shows: previews, rankings, suggestions and ablations."""
