"""A saved model as code in another language, which runs without posterisk."""
