"""What runs only inside an exported folder, beside the code that is copied there."""
