"""Live chat between an annotator and a bot. `inference.chat` produces the replies."""
