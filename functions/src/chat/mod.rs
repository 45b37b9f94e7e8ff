//! What a person has: bots, their memory, channels and files.

mod attachments;
mod bots;
mod channels;
mod connectors;
mod edit;
mod memory;
mod posts;
mod routine_turns;

pub use channels::ChannelRow;
pub use edit::Edit;
pub use posts::HOP_BUDGET;
