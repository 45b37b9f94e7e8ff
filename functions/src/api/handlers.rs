//! What answers each route.

use axum::extract::State;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json};
use chatticus_protocol::admin::Worker;
use chatticus_protocol::api::{Empty, List};
use chatticus_protocol::approval::Rule;
use chatticus_protocol::chat::Author;
use chatticus_protocol::computer::Run;
use chatticus_protocol::jobs::{Claim, Renewal};
use chatticus_protocol::personal::{Connector, ConnectorName, FactDraft, Month, Source};
use chatticus_protocol::routes::Route;
use chatticus_protocol::text::Id;

use super::extract::{Body, Path, Query};
use super::{Reply, Site, attachments, health, sessions, streams, workers};
use crate::jobs::Holder;
use crate::plane::Member;
use crate::store::Session;

type One = Path<(String, Id)>;
type Two<T> = Path<(String, Id, T)>;
type By = Extension<Worker>;

fn json<T>(outcome: anyhow::Result<T>) -> Reply<T> {
    Ok(Json(outcome?))
}

fn list<T>(outcome: anyhow::Result<Vec<T>>) -> Reply<List<T>> {
    Ok(Json(List { items: outcome? }))
}

fn done(outcome: anyhow::Result<()>) -> Reply<Empty> {
    json(outcome.map(|()| Empty {}))
}

#[rustfmt::skip]
pub fn of(route: Route) -> anyhow::Result<MethodRouter<Site>> {
    use Route::*;
    let method = MethodFilter::try_from(route.method().parse::<Method>()?)?;
    Ok(match route {
        Health => on(method, health::report),
        StreamProbe => on(method, health::stream_probe),
        SignIn => on(method, sessions::sign_in),
        WhoAmI => on(method, sessions::who_am_i),
        SignOut => on(method, sessions::sign_out),
        NewLink => on(method, sessions::new_link),

        ListBots => on(method, async |me: Member| list(me.bots().await)),
        CreateBot => on(method, async |me: Member, Body(bot)| json(me.save_bot(None, bot).await)),
        EditBot => on(method, async |me: Member, Path((_, id)): One, Body(bot)| json(me.save_bot(Some(id), bot).await)),
        BotActivity => on(method, async |me: Member, Path((_, id)): One, Query(period)| json(me.bot_activity(&id, &period).await)),
        ListFacts => on(method, async |me: Member, Path((_, id)): One| list(me.facts(&me.bot(&id).await?.id).await)),
        AddFact => on(method, async |me: Member, Path((_, id)): One, Body(FactDraft { text })| {
            json(me.remember(&me.bot(&id).await?.id, text, Source::Person, None).await)
        }),
        EditFact => on(method, async |me: Member, Path((_, bot, id)): Two<Id>, Body(FactDraft { text })| {
            json(me.rewrite_fact(&bot, &id, text).await)
        }),
        DeleteFact => on(method, async |me: Member, Path((_, bot, id)): Two<Id>| done(me.forget(&bot, &id).await)),

        ListChannels => on(method, async |me: Member, Query(period)| json(me.channels(&period).await)),
        CreateChannel => on(method, async |me: Member, Body(channel)| json(me.save_channel(None, channel).await)),
        ShowChannel => on(method, async |me: Member, Path((_, id)): One| json(me.channel(&id).await.map(|it| it.row.channel))),
        EditChannel => on(method, async |me: Member, Path((_, id)): One, Body(channel)| json(me.save_channel(Some(id), channel).await)),
        ReadRows => on(method, async |me: Member, Path((_, id)): One, Query(range)| json(me.page(&id, &range).await)),
        PostMessage => on(method, async |me: Member, Path((_, id)): One, Body(post)| json(me.post(&id, Author::Person, &post).await)),
        TurnEvents => on(method, streams::turn),
        StopTurn => on(method, async |me: Member, Path((_, id, turn)): Two<u64>| done(me.stop_turn(&id, turn).await)),
        Decide => on(method, async |me: Member, Path((_, id, turn)): Two<u64>, Body(decision)| done(me.decide(&id, turn, &decision).await)),
        NewAttachment | WorkerUpload => on(method, async |me: Member, Body(file)| json(me.new_attachment(file).await)),
        OpenAttachment => on(method, attachments::redirect_to_file),
        WorkerDownload | JobAttachment => on(method, async |me: Member, Path((_, id)): One| json(me.attachment_address(&id, None).await)),

        ListRules => on(method, async |me: Member| list(me.rules().await)),
        SetRule => on(method, async |me: Member, Body(rule)| json(me.set_rule(rule).await)),
        DeleteRule => on(method, async |me: Member, Path((_, id)): One| done(me.discard::<Rule>(id.as_str()).await)),
        ListConnectors => on(method, async |me: Member| {
            list(Ok(me.connectors().await?.into_iter().map(|it| Connector { token: None, ..it }).collect()))
        }),
        SetConnector => on(method, async |me: Member, Body(connector)| done(me.set_connector(connector).await)),
        DeleteConnector => on(method, async |me: Member, Path((_, name)): Path<(String, ConnectorName)>| {
            done(me.discard::<Connector>(name.as_str()).await)
        }),
        ListRoutines => on(method, async |me: Member| list(me.routines().await)),
        CreateRoutine => on(method, async |me: Member, Body(routine)| json(me.save_routine(None, routine).await)),
        EditRoutine => on(method, async |me: Member, Path((_, id)): One, Body(routine)| json(me.save_routine(Some(id), routine).await)),
        DeleteRoutine => on(method, async |me: Member, Path((_, id)): One| done(me.delete_routine(&id).await)),
        ShowPreferences => on(method, async |me: Member| json(me.choices().await)),
        SetPreferences => on(method, async |me: Member, Body(preferences)| json(me.choose(preferences).await)),
        ShowUsage => on(method, async |me: Member, Query(Month { month })| json(me.usage(month.as_deref()).await)),
        ShowPushKey => on(method, async |State(site): State<Site>| json(site.plane.push_key().await)),
        Subscribe => on(method, async |me: Member, Extension(session): Extension<Session>, Body(subscription)| {
            done(me.subscribe(&session, subscription).await)
        }),
        Unsubscribe => on(method, async |me: Member, Extension(session): Extension<Session>| done(me.unsubscribe(&session.id).await)),

        ShowComputer => on(method, async |me: Member| json(me.computer_state().await)),
        WakeComputer | Summon => on(method, async |me: Member| json(me.keep_awake().await.and(me.summon().await).map(|it| it.state))),
        RunErrand => on(method, async |me: Member, Body(errand)| json(me.run_errand(errand).await)),
        ListWorkers => on(method, workers::list),
        EnrolWorker => on(method, workers::enrol),
        RevokeWorker => on(method, workers::revoke),
        DownloadWorker => on(method, workers::download),
        RegisterWorker => on(method, workers::register),
        Heartbeat => on(method, workers::heartbeat),
        CurrentSnapshot => on(method, async |me: Member, Extension(by): By, Body(Run { run })| json(me.current_snapshot(&by, run).await)),
        TransferObject => on(method, async |me: Member, Extension(by): By, Body(transfer)| json(me.transfer(&by, &transfer).await)),
        Publish => on(method, async |me: Member, Extension(by): By, Body(publication)| done(me.publish(&by, &publication).await)),
        ReleaseComputer => on(method, async |me: Member, Extension(by): By, Body(release)| done(me.release_computer(&by, &release).await)),
        AnswerErrand => on(method, async |me: Member, Path((_, id)): One, Body(answer)| done(me.answer_errand(&id, &answer).await)),

        ClaimJob => on(method, async |Holder { me, job }, Body(Claim { secret })| json(me.claim_by_ticket(&job, &secret).await)),
        Renew => on(method, async |holder: Holder, Body(Renewal { gate })| done(holder.renew(gate).await)),
        AddChunk => on(method, async |holder: Holder, Body(chunk)| done(holder.add_chunk(chunk).await)),
        Commit => on(method, async |holder: Holder, Body(commit)| json(holder.commit(&commit).await)),
        CallModel => on(method, streams::model),
        AskPermit => on(method, async |holder: Holder, Body(intent)| json(holder.permit(&intent).await)),
        JobRows => on(method, async |Holder { me, job }, Query(range)| json(me.page(&job.channel_id, &range).await)),
        Recall => on(method, async |holder: Holder| list(holder.me.facts(holder.turn()?.1).await)),
        Remember => on(method, async |holder: Holder, Body(FactDraft { text })| {
            let (turn, bot) = holder.turn()?;
            json(holder.me.remember(bot, text, Source::Bot, Some((holder.job.channel_id.clone(), turn))).await)
        }),
        Forget => on(method, async |holder: Holder, Path((_, id)): One| done(holder.me.forget(holder.turn()?.1, &id).await)),
    })
}
