"""What a reviewer weighs: who is held out, who the people are, confounds, methods, comparisons."""
