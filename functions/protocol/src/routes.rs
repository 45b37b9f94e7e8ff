//! The routes of the `api` function. Paths are as the function sees them: the edge strips `/api`.

use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use crate::admin::{Code, Worker};
use crate::api::*;
use crate::approval::*;
use crate::chat::*;
use crate::computer::*;
use crate::identity::TenantId;
use crate::jobs::*;
use crate::model::{ModelEvent, Prompt};
use crate::personal::*;

/// What a caller must show. A session travels in a cookie, and all the others as `Authorization: Bearer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Credential {
    EnrolmentCode,
    WorkerToken,
    JobTicket,
    JobToken,
    SignInCode,
    Session,
}

/// What a route takes and gives.
#[derive(Default)]
pub struct Shapes {
    pub query: Option<Schema>,
    pub body: Option<Schema>,
    pub reply: Option<Schema>,
    pub events: Option<Schema>,
    pub redirect: Option<Schema>,
}

macro_rules! routes {
    ($($credential:expr, $prefix:literal => {
        $(#[doc = $doc:literal] $name:ident: $method:ident $path:literal $(, $shape:ident $type:ty)*;)+
    })+) => {
        /// The router is built from this table. So are the OpenAPI document, and the test that every route refuses a
        /// wrong credential.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Route {
            $($(#[doc = $doc] $name,)+)+
        }

        impl Route {
            pub const ALL: &[Self] = &[$($(Self::$name,)+)+];

            pub fn method(self) -> &'static str {
                match self { $($(Self::$name => stringify!($method),)+)+ }
            }

            pub fn path(self) -> &'static str {
                match self { $($(Self::$name => concat!($prefix, $path),)+)+ }
            }

            pub fn summary(self) -> &'static str {
                match self { $($(Self::$name => $doc.trim_ascii(),)+)+ }
            }

            /// Nothing for a route that anybody may call.
            pub fn credential(self) -> Option<Credential> {
                use Credential::*;
                match self { $($(Self::$name)|+ => $credential,)+ }
            }

            pub fn shapes(self, generator: &mut SchemaGenerator) -> Shapes {
                match self {
                    $($(Self::$name => Shapes { $($shape: Some(generator.subschema_for::<$type>()),)* ..Shapes::default() },)+)+
                }
            }
        }
    };
}

routes! {
    None, "" => {
        /// Says which build and which settings answer
        Health: GET "/health", reply Health;
        /// Streams two events
        StreamProbe: GET "/health/stream", query StreamProbeQuery, events u32;
    }
    Some(SignInCode), "/orgs/{tenant_id}" => {
        /// Trades the code of a link for a session cookie
        SignIn: POST "/session", reply Person;
    }
    Some(Session), "/orgs/{tenant_id}" => {
        /// Says who is signed in
        WhoAmI: GET "/session", reply Person;
        /// Ends this session
        SignOut: DELETE "/session", reply Empty;
        /// Makes the code of a sign-in link for another device
        NewLink: POST "/session/links", reply Code;

        /// Lists the person's bots
        ListBots: GET "/bots", reply List<Bot>;
        /// Makes a bot
        CreateBot: POST "/bots", body BotDraft, reply Bot;
        /// Changes a bot
        EditBot: PUT "/bots/{bot_id}", body BotDraft, reply Bot;
        /// Lists where a bot has spoken, across channels
        BotActivity: GET "/bots/{bot_id}/activity", query Period, reply Activity;
        /// Lists a bot's memory
        ListFacts: GET "/bots/{bot_id}/facts", reply List<Fact>;
        /// Adds to a bot's memory
        AddFact: POST "/bots/{bot_id}/facts", body FactDraft, reply Fact;
        /// Rewrites a fact, which makes it the person's
        EditFact: PUT "/bots/{bot_id}/facts/{fact_id}", body FactDraft, reply Fact;
        /// Deletes a fact
        DeleteFact: DELETE "/bots/{bot_id}/facts/{fact_id}", reply Empty;

        /// Lists channels by last activity. With `since`, it is the cheap poll for anything new
        ListChannels: GET "/channels", query Period, reply Channels;
        /// Makes a channel
        CreateChannel: POST "/channels", body ChannelDraft, reply Channel;
        /// Shows a channel and its open turns
        ShowChannel: GET "/channels/{channel_id}", reply Channel;
        /// Sets a channel's title and bots
        EditChannel: PUT "/channels/{channel_id}", body ChannelDraft, reply Channel;
        /// Reads a page of the transcript
        ReadRows: GET "/channels/{channel_id}/messages", query Range, reply Page;
        /// Appends a message, and starts a turn if it addresses a bot
        PostMessage: POST "/channels/{channel_id}/messages", body Post, reply Posted;
        /// Streams a turn. Until `turn.ended`, a stream that closes is to be opened again from its last id
        TurnEvents: GET "/channels/{channel_id}/turns/{turn}/events", query Resume, events TurnEvent;
        /// Ends a turn
        StopTurn: POST "/channels/{channel_id}/turns/{turn}/stop", reply Empty;
        /// Approves or denies what a turn waits for
        Decide: POST "/channels/{channel_id}/turns/{turn}/decision", body Decision, reply Empty;
        /// Gives the address to upload a file to
        NewAttachment: POST "/attachments", body Upload, reply UploadTicket;
        /// Leads to a file
        OpenAttachment: GET "/attachments/{attachment_id}", query Download, redirect Empty;

        /// Lists the approval rules
        ListRules: GET "/rules", reply List<Rule>;
        /// Sets the rule for a kind of operation and a subject
        SetRule: PUT "/rules", body RuleDraft, reply Rule;
        /// Deletes a rule
        DeleteRule: DELETE "/rules/{rule_id}", reply Empty;
        /// Lists the MCP connectors
        ListConnectors: GET "/connectors", reply List<Connector>;
        /// Adds or replaces a connector
        SetConnector: PUT "/connectors", body Connector, reply Empty;
        /// Deletes a connector
        DeleteConnector: DELETE "/connectors/{name}", reply Empty;
        /// Lists the routines
        ListRoutines: GET "/routines", reply List<Routine>;
        /// Makes a routine
        CreateRoutine: POST "/routines", body RoutineDraft, reply Routine;
        /// Changes, pauses or resumes a routine
        EditRoutine: PUT "/routines/{routine_id}", body RoutineDraft, reply Routine;
        /// Deletes a routine
        DeleteRoutine: DELETE "/routines/{routine_id}", reply Empty;
        /// Shows the model pin, and the models
        ShowPreferences: GET "/preferences", reply Choices;
        /// Sets the model pin
        SetPreferences: PUT "/preferences", body Preferences, reply Choices;
        /// Shows the household's usage in a month
        ShowUsage: GET "/usage", query Month, reply Usage;
        /// Gives the key that a browser subscribes with
        ShowPushKey: GET "/push", reply PushKey;
        /// Sends this session's browser notifications from now on
        Subscribe: PUT "/push", body Subscription, reply Empty;
        /// Stops this session's notifications
        Unsubscribe: DELETE "/push", reply Empty;

        /// Shows the computer's state, and never starts it
        ShowComputer: GET "/computer", reply ComputerState;
        /// Starts the computer
        WakeComputer: POST "/computer/wake", reply ComputerState;
        /// Asks something of a computer that is awake, and waits for its answer
        RunErrand: POST "/computer/errands", body Errand, reply Value;
        /// Lists the person's workers
        ListWorkers: GET "/workers", reply List<Worker>;
        /// Makes the code and the commands that a machine joins with
        EnrolWorker: POST "/workers/enrolments", reply Enrolment;
        /// Makes a worker's token useless
        RevokeWorker: DELETE "/workers/{worker_id}", reply Empty;
    }
    Some(EnrolmentCode), "/orgs/{tenant_id}/workers" => {
        /// Leads to the worker's download
        DownloadWorker: GET "/download", redirect Empty;
        /// Trades the code for a token
        RegisterWorker: POST "/register", body WorkerProfile, reply WorkerCredentials;
    }
    Some(WorkerToken), "/orgs/{tenant_id}/workers" => {
        /// Shows that the worker is there, and asks for work
        Heartbeat: POST "/heartbeat", body Heartbeat, reply HeartbeatReply;
        /// Names the snapshot that the computer's host is to hydrate
        CurrentSnapshot: POST "/computer/snapshot", body Run, reply Option<Snapshot>;
        /// Gives the address of one object of a snapshot
        TransferObject: POST "/computer/objects", body Transfer, reply SignedRequest;
        /// Makes a snapshot the current one
        Publish: POST "/computer/publication", body Publication, reply Empty;
        /// Lets go of the computer
        ReleaseComputer: POST "/computer/release", body Release, reply Empty;
        /// Answers an errand
        AnswerErrand: POST "/errands/{errand_id}", body Answer, reply Empty;
        /// Gives the address to upload a screenshot or a file to
        WorkerUpload: POST "/attachments", body Upload, reply UploadTicket;
        /// Gives the address of a file that the person has uploaded
        WorkerDownload: GET "/attachments/{attachment_id}", reply SignedRequest;
    }
    Some(JobTicket), "/orgs/{tenant_id}/job" => {
        /// Takes the job that the function was woken for
        ClaimJob: POST "/claim", body Claim, reply Assignment;
    }
    Some(JobToken), "/orgs/{tenant_id}/job" => {
        /// Extends the lease
        Renew: POST "/lease", body Renewal, reply Empty;
        /// Adds to the draft
        AddChunk: POST "/chunks", body Chunk, reply Empty;
        /// Appends rows, and says what comes next
        Commit: POST "/commit", body Commit, reply Committed;
        /// Streams a managed model's answer
        CallModel: POST "/model", body Prompt, events ModelEvent;
        /// Asks whether an operation may go ahead
        AskPermit: POST "/permit", body Intent, reply Permit;
        /// Starts the computer, and does not wait for it
        Summon: POST "/computer", reply ComputerState;
        /// Reads a page of the job's channel
        JobRows: GET "/messages", query Range, reply Page;
        /// Gives the address of an attachment
        JobAttachment: GET "/attachments/{attachment_id}", reply SignedRequest;
        /// Lists the bot's memory
        Recall: GET "/facts", reply List<Fact>;
        /// Adds to the bot's memory
        Remember: POST "/facts", body FactDraft, reply Fact;
        /// Deletes from the bot's memory
        Forget: DELETE "/facts/{fact_id}", reply Empty;
    }
}

impl Route {
    /// Its address on the front door at `origin`.
    pub fn url(self, origin: &str) -> String {
        format!("{}/api{}", origin.trim_end_matches('/'), self.path())
    }

    pub fn tenant_url(self, origin: &str, tenant: &TenantId) -> String {
        self.url(origin).replace("{tenant_id}", tenant.as_str())
    }

    /// The names of the holes in its path, in order.
    pub fn parameters(self) -> impl Iterator<Item = &'static str> {
        self.path().split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }
}
