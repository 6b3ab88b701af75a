"""The models. The catalog takes the `SPECS` of every module here."""
