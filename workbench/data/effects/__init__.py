"""What Compare and the task `uplift` share in estimating the effect of a treatment."""
