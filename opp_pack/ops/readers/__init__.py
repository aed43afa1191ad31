"""One reader for each way to declare an operator."""
