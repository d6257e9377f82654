"""Where the next budget should go, and which lift test to run next."""
