"""One class for each service. A method converts, delegates to a model, and converts back."""
