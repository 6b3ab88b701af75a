"""What a model's skill rests on, to ask whether it is known when a prediction is made."""
