"""What the evidence means. Each question is decided once, as a finding and a plain answer."""
