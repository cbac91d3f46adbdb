"""Training files for models that take a prompt, such as LLMs and PaddleNLP's UIE."""
