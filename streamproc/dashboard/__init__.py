"""A live page of what is taking off: a feed fills the board, and the server shows a view of it."""
