//! The store that replicas share.

use std::time::Duration;

use futures_util::future::BoxFuture;
use redis::{
    Client, RedisResult, Script,
    aio::{ConnectionManager, ConnectionManagerConfig},
};
use tokio::time::timeout;

use super::{NEVER, Opened, Opening, Place, Records, StoreError, Stored, blame};
use crate::base::{Clock, Error};

const PATIENCE: Duration = Duration::from_secs(3);

/// The second key is a sorted set of the records' expiries, by which they are counted. No record is
/// empty, so an empty argument stands for none.
const SWAP: &str = "
local record, expiries = KEYS[1], KEYS[2]
local old, new, now, seconds, most = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
if (redis.call('GET', record) or '') ~= old then return 0 end
if seconds == 0 then
  redis.call('SET', record, new)
  return 1
end
redis.call('ZREMRANGEBYSCORE', expiries, '-inf', now)
if old == '' and redis.call('ZCARD', expiries) >= most then return -1 end
redis.call('SET', record, new, 'EX', seconds)
redis.call('ZADD', expiries, now + seconds, record)
return 1
";

pub(crate) struct RedisUrl(pub(crate) String);

impl Place for RedisUrl {
    fn open<'a>(&'a self, opening: Opening<'a>) -> BoxFuture<'a, Result<Opened, Error>> {
        Box::pin(async move {
            let secret = (opening.secret).ok_or_else(|| {
                Error::new("replicas that share Redis must share a key too; give one with `key`")
            })?;
            let store = RedisStore::open(
                &self.0,
                opening.resource,
                opening.most_records,
                opening.clock,
            )
            .await;
            let store = store.map_err(|error| blame("Redis", &error))?;
            let name = format!("the store in Redis under `{}*`", store.prefix);
            Ok(Opened {
                records: Box::new(store),
                secret,
                name,
            })
        })
    }
}

impl Records for RedisStore {
    fn read<'a>(&'a self, name: &'a str) -> Stored<'a, Option<Vec<u8>>> {
        Box::pin(self.get(name))
    }

    fn write<'a>(
        &'a self,
        name: &'a str,
        old: Option<&'a [u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Stored<'a, bool> {
        Box::pin(self.swap(name, old, new, expires))
    }

    fn delete<'a>(&'a self, name: &'a str) -> Stored<'a, ()> {
        Box::pin(self.remove(name))
    }
}

struct RedisStore {
    connection: ConnectionManager,
    /// It holds the resource, so that several servers can use one Redis.
    prefix: String,
    swap: Script,
    most_records: u64,
    clock: Clock,
}

impl RedisStore {
    async fn open(
        url: &str,
        resource: &str,
        most_records: u64,
        clock: Clock,
    ) -> Result<Self, StoreError> {
        // Messages leave out the URL, because it may hold a password.
        let client = Client::open(url)
            .map_err(|error| StoreError(format!("its URL is not valid: {error}")))?;
        let address = client.get_connection_info().addr().clone();
        #[cfg(feature = "redis-tls")]
        if let redis::ConnectionAddr::TcpTls { .. } = address {
            // The Redis client uses the process's provider, and rustls panics if it cannot pick one.
            // This fails only if the application has installed its own, which is then used.
            #[allow(
                deprecated,
                reason = "ring builds anywhere, and `throughline` uses it too"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        let connection = in_time(ConnectionManager::new_with_config(client, config)).await;
        Ok(Self {
            connection: connection
                .map_err(|StoreError(cause)| StoreError(format!("{address}: {cause}")))?,
            prefix: format!("throughline:sign-in:{resource}:"),
            swap: Script::new(SWAP),
            most_records,
            clock,
        })
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let mut command = redis::cmd("GET");
        command.arg(self.key(name));
        let mut connection = self.connection.clone();
        in_time(async {
            match command.query_async(&mut connection).await {
                // Only a command finds out that the connection has closed, and the next one gets a new one.
                Err(error) if error.is_io_error() => command.query_async(&mut connection).await,
                outcome => outcome,
            }
        })
        .await
    }

    async fn swap(
        &self,
        name: &str,
        old: Option<&[u8]>,
        new: Vec<u8>,
        expires: u64,
    ) -> Result<bool, StoreError> {
        let now = (self.clock)();
        let seconds = match expires {
            NEVER => 0,
            _ => expires.saturating_sub(now).max(1),
        };
        let mut script = self.swap.key(self.key(name));
        script.key(self.key("expiries"));
        script.arg(old.unwrap_or_default()).arg(new);
        script.arg(now).arg(seconds).arg(self.most_records);
        match in_time(script.invoke_async::<i64>(&mut self.connection.clone())).await? {
            -1 => Err(StoreError::full(self.most_records)),
            written => Ok(written == 1),
        }
    }

    async fn remove(&self, name: &str) -> Result<(), StoreError> {
        let mut commands = redis::pipe();
        commands.del(self.key(name));
        commands.zrem(self.key("expiries"), self.key(name));
        in_time(commands.exec_async(&mut self.connection.clone())).await
    }
}

async fn in_time<T>(work: impl Future<Output = RedisResult<T>>) -> Result<T, StoreError> {
    match timeout(2 * PATIENCE, work).await {
        Ok(outcome) => outcome.map_err(|error| StoreError(error.to_string())),
        Err(_) => Err(StoreError("Redis did not answer in time".into())),
    }
}
