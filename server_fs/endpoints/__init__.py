"""One function for each endpoint. It checks the credential, then the body, then the membership."""
