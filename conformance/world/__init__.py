"""What a case uses: `@case`, its world, and the principals in it."""
