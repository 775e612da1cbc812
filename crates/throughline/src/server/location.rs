//! What a tool's `Location` leads to: a task, or a link to a resource.

use http::{StatusCode, Uri, header::LOCATION};

use super::{Context, Era, Outcome, Server, run::Call};
use crate::{
    execute::{Ending, Executed, own_address, result::Block},
    operation::Destination,
};

/// The first revision that has resource links.
const LINKS_SINCE: &str = "2025-06-18";

impl Server {
    pub(super) async fn follow_location(
        &self,
        mut executed: Executed,
        call: Call<'_>,
    ) -> Outcome<'static> {
        if executed.ending == Ending::Answered(StatusCode::ACCEPTED)
            && let Some(task) = self.begin_task(&executed, call)
        {
            return Outcome::Task(task);
        }
        self.add_link(&mut executed, call).await;
        Outcome::Called(executed)
    }

    /// Adds a link to the resource at the response's `Location`, if the caller is shown that resource.
    pub(super) async fn add_link(&self, executed: &mut Executed, call: Call<'_>) {
        let Call { tool, context, .. } = call;
        let knows_links =
            context.client.era == Era::Modern || context.client.revision >= Some(LINKS_SINCE);
        if executed.result.is_error || !knows_links || !context.catalogue.offer().resources {
            return;
        }
        let delivery = &tool.plan.request.delivery;
        let address = location(executed, &delivery.destination, context)
            .filter(|address| address.query().is_none());
        let found =
            address.and_then(|address| context.catalogue.resource_for(address.path(), delivery));
        if let Some((resource, uri)) = found
            && self.is_shown(resource, context).await.unwrap_or(false)
        {
            let name = resource.name().to_owned();
            executed.result.blocks.push(Block::Link { uri, name });
        }
    }
}

/// The path and query of the response's `Location`, if that is on the server that answered.
pub(super) fn location(
    executed: &Executed,
    destination: &Destination,
    context: &Context,
) -> Option<Uri> {
    own_address(
        executed.header(LOCATION)?,
        destination,
        &context.caller.visitor,
    )
}
