"""One module for each command. It parses the options, calls the API and prints the result."""
