"""The views of an audit, which scores predictions that were made elsewhere."""
