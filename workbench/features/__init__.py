"""The Features stage: what each step does, and which would help."""
