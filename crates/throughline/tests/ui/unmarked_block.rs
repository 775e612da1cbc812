struct Notes;

impl Notes {
    #[throughline::mcp_tool]
    async fn list() {}
}

fn main() {}
