"""Models that come from elsewhere: the Hugging Face hub, and language models' servers."""
