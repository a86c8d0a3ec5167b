"""What a request may ask for beyond the kernel's ranking. One that does not never comes here."""
