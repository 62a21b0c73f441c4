openapi: 3.1.0
info:
  title: lagwatch
  version: "1"
  description: Later releases may add routes and fields. Times of day are UTC, and lengths of time are seconds.
servers:
  - url: http://127.0.0.1:9740
paths:
  /api/v1/groups:
    get:
      operationId: listGroups
      summary: Every group, worst first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/unowned"
        - {name: brief, in: query, schema: {type: string}, description: "\"true\" gives only the signals lag, behind, lag_time, lag_age, produce_rate, consume_rate, members and partitions."}
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/local"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Groups"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/groups/{group}:
    get:
      operationId: getGroup
      summary: One group, with its members and partitions
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/local"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/OneGroup"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/{group}:
    get:
      operationId: getHistory
      summary: A group's last hour, and its diagnosis in words
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/local"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/OneHistory"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/explain/{group}:
    get:
      operationId: explain
      summary: Why each rule fires on a group, or does not
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/local"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/overview:
    get:
      operationId: getOverview
      summary: One page of groups, with their last hour
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/origin"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/page"
        - {name: troubles, in: query, schema: {type: string}, description: "\"worst\" adds the three worst that page, and \"all\" up to 100 of any kind."}
        - {name: and_earlier, in: query, schema: {type: string}, description: "\"true\" adds the groups of the pages before."}
        - {name: brief, in: query, schema: {type: string}, description: "\"true\" leaves out the groups' charts and most of their signals."}
        - {name: group, in: query, schema: {type: array, items: {type: string}}, description: "Gives only these groups, and counts nothing."}
        - $ref: "#/components/parameters/local"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/try:
    get:
      operationId: try
      summary: Evaluate an expression on the live groups
      parameters:
        - $ref: "#/components/parameters/expr"
        - $ref: "#/components/parameters/scope"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/local"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/alerts:
    get:
      operationId: listAlerts
      summary: Pending and firing alerts
      parameters:
        - {name: brief, in: query, schema: {type: string}, description: "\"true\" leaves the annotations empty."}
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Alerts"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/troubles:
    get:
      operationId: listTroubles
      summary: What is wrong at present, worst first, and who has been told
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/groupName"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - {name: limit, in: query, schema: {type: integer}, description: "At most 100, which is the default."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Troubles"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/teams:
    get:
      operationId: listTeams
      summary: The teams, and the groups that none owns or several claim
      parameters:
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Teams"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/rules:
    get:
      operationId: listRules
      summary: The loaded rules, and the last reload's mistakes
      parameters:
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/receivers:
    get:
      operationId: listReceivers
      summary: Receivers, and what was delivered
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Receivers"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/status:
    get:
      operationId: getStatus
      summary: lagwatch's own health
      parameters:
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/replicas:
    get:
      operationId: listMemberships
      summary: This replica's place in its group, in each cluster
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Memberships"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/series/{group}:
    get:
      operationId: getSeries
      summary: A group's history, by default of the last day
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/step"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/GroupSeries"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/groups/{group}/scale:
    get:
      operationId: getScale
      summary: How many members a group should have; 503 when lagwatch cannot tell
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Scale"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/scale/{group}:
    get:
      operationId: getScaleOfAnyName
      summary: The same, for a name that must be given as ?group=
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Scale"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: Incidents that were open at some time in a period, newest first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/groupName"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/origin"
        - $ref: "#/components/parameters/storm"
        - {name: brief, in: query, schema: {type: string}, description: "\"true\" leaves out the incidents of the listed storms, and the firings and waits of the others."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Incidents"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/incident-pages:
    get:
      operationId: getIncidentPage
      summary: One page of that list, in words
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/groupName"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/origin"
        - $ref: "#/components/parameters/storm"
        - $ref: "#/components/parameters/page"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/IncidentPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}:
    get:
      operationId: getIncident
      summary: One incident, with its timeline and charts
      parameters:
        - $ref: "#/components/parameters/incident"
        - {name: brief, in: query, schema: {type: string}, description: "\"true\" leaves out the incidents of a storm."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/ack:
    post:
      operationId: acknowledgeIncident
      summary: Stop the reminders of an open incident, or of a storm and its incidents; 409 once it has closed
      parameters:
        - $ref: "#/components/parameters/incident"
      security: [{bearer: []}, {header: []}, {namedUser: []}]
      requestBody: {content: {application/json: {schema: {type: object, properties: {author: {type: string}, teams: {type: array, items: {type: string}, description: "Only their incidents are acknowledged."}}}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/incident-parts:
    get:
      operationId: getIncidentPart
      summary: What this replica has of some incidents, for the other replicas
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/groupName"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/IncidentPart"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/objectives:
    get:
      operationId: listObjectives
      summary: How groups did against their objectives, by default over 28 days
      parameters:
        - $ref: "#/components/parameters/groupName"
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Objectives"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/report:
    get:
      operationId: getReport
      summary: A period summed up, by default the last seven days
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/plan:
    get:
      operationId: getPlan
      summary: How each group would do at a multiple of its peak traffic, worst first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
        - $ref: "#/components/parameters/traffic"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/fleet:
    get:
      operationId: getFleet
      summary: This replica's unwell groups, for the other replicas to link with theirs
      parameters:
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/exports:
    get:
      operationId: getExports
      summary: The series of topics and brokers that this replica could export, so that the others leave them out
      parameters:
        - $ref: "#/components/parameters/cluster"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Exports"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/threads/{key}:
    get:
      operationId: getThread
      summary: This replica's part in a shared Slack thread, for the other replicas
      parameters:
        - $ref: "#/components/parameters/key"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ThreadPart"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/silence-reach:
    get:
      operationId: getSilenceReach
      summary: What a silence would hold back
      parameters:
        - {name: matcher, in: query, required: true, schema: {type: array, items: {type: string}}, description: "Such as group=billing."}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Reach"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/silences:
    get:
      operationId: listSilences
      summary: Silences that have not ended
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Silences"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addSilence
      summary: Add a silence
      security: [{bearer: []}, {header: []}, {namedUser: []}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSilence"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/OneSilence"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/silences/{id}:
    delete:
      operationId: expireSilence
      summary: End a silence, and list the rest
      parameters:
        - $ref: "#/components/parameters/id"
      security: [{bearer: []}, {header: []}, {namedUser: []}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Silences"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/acceptances:
    get:
      operationId: listAcceptances
      summary: What people have said is normal, newest first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/groupName"
        - $ref: "#/components/parameters/ownerLabel"
        - $ref: "#/components/parameters/team"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Acceptances"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: acceptIncident
      summary: Say that an incident's waits are normal; 409 with the reason if they cannot be
      security: [{bearer: []}, {header: []}, {namedUser: []}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewAcceptance"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/acceptances/{id}:
    delete:
      operationId: undoAcceptance
      summary: Take back an acceptance
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, description: "The acceptance."}
        - {name: author, in: query, schema: {type: string}, description: "Who undoes it, for the incident's timeline."}
      security: [{bearer: []}, {header: []}, {namedUser: []}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/amendments:
    post:
      operationId: amendGroup
      summary: Change the acceptances of one of this replica's groups; 403 unless another replica has signed the request
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    header: {type: apiKey, in: header, name: X-Lagwatch-Token}
    namedUser: {type: http, scheme: basic, description: "Only with access in the config. A trusted proxy can name the user too."}
  responses:
    Error: {description: What is wrong and how to mend it, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  parameters:
    cluster: {name: cluster, in: query, schema: {type: string}, description: "Only this cluster. Needed for a group that several have."}
    group: {name: group, in: path, required: true, schema: {type: string}, description: "Percent-encoded. It may be left empty and given as ?group=, as a browser must for the names \".\" and \"..\"."}
    id: {name: id, in: path, required: true, schema: {type: string}, description: "The silence."}
    key: {name: key, in: path, required: true, schema: {type: string}, description: "A hash of the bot, the channel and the origin."}
    incident: {name: id, in: path, required: true, schema: {type: string}, description: "The incident."}
    groupName: {name: group, in: query, schema: {type: string}, description: "Only this group."}
    ownerLabel: {name: owner, in: query, schema: {type: string}, description: "Only the groups with this label, as name=value."}
    team: {name: team, in: query, schema: {type: string}, description: "Short for owner=team=NAME. owner=team= picks the groups that have no team."}
    from: {name: from, in: query, schema: {type: string}, description: "A time in RFC 3339, a day, or how long ago, such as 7d."}
    to: {name: to, in: query, schema: {type: string}, description: "The same. By default now."}
    step: {name: step, in: query, schema: {type: string}, description: "60 or 900 seconds. By default 60 if from is within two days."}
    traffic: {name: traffic, in: query, schema: {type: string}, description: "A multiple, such as 5x. By default 1."}
    unowned: {name: unowned, in: query, schema: {type: string}, description: "\"true\" keeps the groups that no team and no route owns."}
    search: {name: search, in: query, schema: {type: string}, description: "Part of a name, a cause or an origin. For groups also of a topic, a host or a client, and for incidents of an id, a summary or a rule."}
    origin: {name: origin, in: query, schema: {type: string}, description: "Only those with this origin, such as \"host 192.0.2.7\"."}
    storm: {name: storm, in: query, schema: {type: string}, description: "Only the incidents of the storm with this id."}
    status: {name: status, in: query, schema: {type: string}, description: "A group's status. firing also picks the groups whose alerts are held."}
    owner: {name: owner, in: query, schema: {type: string}, description: "A label as name=value, or \"none\"."}
    page: {name: page, in: query, schema: {type: integer}, description: "From 0. One past the end gives the last."}
    local: {name: local, in: query, schema: {type: string}, description: "\"true\" leaves out the other replicas' part, on any route."}
    expr: {name: expr, in: query, required: true, schema: {type: string}, description: "A condition, as in a rule."}
    scope: {name: scope, in: query, schema: {type: string}, description: "group, topic, partition or log."}
  schemas:
    Value:
      description: A signal. null is unknown, and "+Inf" is infinite.
      type: [number, string, "null"]
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Phrase:
      type: object
      description: A state or a sentence, as every screen shows it. Its words may change in any release.
      properties:
        text: {type: string}
        tone: {type: string, description: "critical, warning, info, pending, recovering, ok or blind. Empty if it is plain."}
        page: {type: string, description: "Only in a notice: the page of the dashboard that has the details."}
    Shown:
      type: object
      description: A group, a partition or a member in words.
      properties:
        state: {$ref: "#/components/schemas/Phrase"}
        figures: {type: object, additionalProperties: {type: string}, description: "By signal. One that is unknown or stale is absent, and a lower bound begins with ≥."}
        caveat: {type: string, description: "Why the figures are lower bounds. Absent if they are not."}
    Table:
      type: object
      description: A list in words.
      properties:
        title: {type: string}
        headings: {type: array, items: {type: string}}
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        if_empty: {type: string}
        note: {type: string}
    Row:
      type: object
      description: A row of a table.
      properties:
        cluster: {type: string, description: "Only if the first cell names a group."}
        cells: {type: array, items: {type: string}, description: "An empty one is unknown."}
        tone: {type: string, description: "Of the last cell."}
    Groups:
      type: object
      required: [at, groups]
      properties:
        at: {type: string, format: date-time}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        missing: {type: array, items: {type: string}, description: "Why some replicas' groups are left out. Absent if none is."}
    OneGroup:
      type: object
      required: [at, group]
      properties:
        at: {type: string, format: date-time}
        group: {$ref: "#/components/schemas/Group"}
    Group:
      type: object
      required: [cluster, group, status, severity, cause, labels, rebalances, signals]
      properties:
        cluster: {type: string}
        group: {type: string}
        status: {enum: [firing, pending, blind, loading, partial, behind, ok, dormant]}
        severity: {type: [string, "null"], description: "Of its worst firing alert, or else of its worst pending one."}
        cause: {type: string}
        origin: {type: string, description: "Where its trouble began. Absent if none is named."}
        labels: {type: object, additionalProperties: {type: string}, description: "From overrides."}
        recovering: {type: boolean, description: "It has a firing alert, but is catching up. Absent if not."}
        claimed_by: {type: array, items: {type: string}, description: "The teams that claim it. Absent unless several do."}
        held: {type: boolean, description: "It has a firing alert, but is blind or loading. Absent if not."}
        rebalances: {type: integer}
        signals: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
        members: {type: array, items: {$ref: "#/components/schemas/Member"}, description: "Only where one group is asked for."}
        partitions: {type: array, items: {$ref: "#/components/schemas/Partition"}, description: "The same, worst first."}
        normal: {type: array, items: {$ref: "#/components/schemas/Envelope"}, description: "The same, one for each topic that it reads."}
        series: {$ref: "#/components/schemas/Series", description: "Only in the overview."}
        unreadable: {type: integer, description: "How many of its partitions cannot be read, while others can. Its lag and its rates are then lower bounds. Absent if none."}
        shown: {$ref: "#/components/schemas/Shown", description: "Not in the list of all groups."}
        found: {type: string, description: "Only in the overview: the topic, host or client by which a search has found it."}
        hosts: {type: string, description: "The same: the first few on which its trouble lies."}
        silenced: {type: boolean, description: "The same: silences hold back all its firing alerts."}
        acknowledged: {$ref: "#/components/schemas/Acknowledgement", description: "The same: that of its open incident."}
    Envelope:
      type: object
      description: What is normal for one topic of a group, whether that was learned or declared.
      required: [topic, description, basis, period_seconds, floor_seconds, batch_records, every_seconds, late_after_seconds]
      properties:
        topic: {type: string}
        description: {type: string, description: "All of it in words."}
        basis: {type: string, description: "How much that rests on, in words."}
        period_seconds: {type: number, description: "How long it may go without a commit."}
        floor_seconds: {type: number, description: "How long it holds records on purpose."}
        batch_records: {type: integer, description: "How many it lets come before it commits; 0 if it has no batch."}
        every_seconds: {type: number, description: "From one run to the next; 0 if it has no learned timetable."}
        late_after_seconds: {type: number, description: "How late it may be."}
    Member:
      type: object
      required: [id, client_id, host]
      properties:
        id: {type: string}
        client_id: {type: string}
        host: {type: string}
        partitions: {type: integer, description: "How many it owns."}
        shown: {$ref: "#/components/schemas/Shown"}
    Partition:
      type: object
      required: [topic, partition, status, offset, start, end, member, signals]
      properties:
        topic: {type: string}
        partition: {type: integer}
        status: {enum: [ok, stale, abandoned]}
        offset: {type: [integer, "null"]}
        start: {type: [integer, "null"]}
        end: {type: [integer, "null"]}
        member: {type: [string, "null"]}
        signals: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
        shown: {$ref: "#/components/schemas/Shown"}
    Overview:
      type: object
      required: [at, matched, page_size, statuses, owners, total, groups]
      properties:
        at: {type: string, format: date-time}
        matched: {type: integer}
        page: {type: integer}
        page_size: {type: integer}
        held: {type: integer, description: "The groups that have a firing alert, but are blind or loading."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        statuses: {type: object, additionalProperties: {type: integer}, description: "Before the filter by status."}
        owners: {type: array, items: {type: string}}
        total: {$ref: "#/components/schemas/Series", description: "Of all that matched."}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        is_last: {type: boolean}
        position: {type: string, description: "Which rows these are, in words."}
        in_scope: {type: integer, description: "The groups of the cluster and the owner, before the other filters."}
        unsure: {type: integer, description: "How many of those cannot be judged in full."}
        present: {$ref: "#/components/schemas/Present", description: "Only with the parameter troubles."}
    Present:
      type: object
      description: What is wrong in the cluster and for the owner.
      properties:
        is_whole: {type: boolean, description: "Every group is being judged in full."}
        state: {oneOf: [{$ref: "#/components/schemas/Phrase"}, {type: "null"}], description: "Null if something pages and all is known."}
        verdict: {type: string, description: "The same in a sentence."}
        storms: {type: array, items: {$ref: "#/components/schemas/Incident"}}
        troubles: {type: array, items: {$ref: "#/components/schemas/Trouble"}, description: "Without those that a storm stands for."}
        others: {type: string, description: "Counts those that are left out, in words."}
    Series:
      type: object
      required: [from, step_seconds, lag, produce_rate, consume_rate]
      properties:
        from: {type: string, format: date-time}
        step_seconds: {type: number}
        lag: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "The greatest of each step."}
        produce_rate: {type: array, items: {$ref: "#/components/schemas/Value"}}
        consume_rate: {type: array, items: {$ref: "#/components/schemas/Value"}}
    OneHistory:
      type: object
      required: [at, history]
      properties:
        at: {type: string, format: date-time}
        history: {$ref: "#/components/schemas/History"}
    History:
      type: object
      required: [series, rebalances, alerts, description, next_step, trends]
      properties:
        series: {$ref: "#/components/schemas/Series"}
        rebalances: {type: array, items: {type: string, format: date-time}}
        alerts: {type: array, items: {$ref: "#/components/schemas/Mark"}}
        description: {type: string}
        next_step: {type: string}
        trends: {type: array, items: {$ref: "#/components/schemas/Trend"}, description: "Of its worst 200 partitions."}
        names_worst: {type: boolean, description: "The description names a worst partition, which is that of the first trend."}
    Mark:
      type: object
      required: [rule, severity, from, to]
      properties:
        rule: {type: string}
        severity: {enum: [info, warning, critical]}
        from: {type: string, format: date-time}
        to: {type: [string, "null"], format: date-time}
    Trend:
      type: object
      required: [topic, partition, lag]
      properties:
        topic: {type: string}
        partition: {type: integer}
        lag: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "At each of the last 20 minutes."}
    Explanation:
      type: object
      required: [at, group, held, rules]
      properties:
        at: {type: string, format: date-time}
        group: {$ref: "#/components/schemas/Group"}
        held: {type: string, description: "Why the group is not judged, if it is not."}
        rules: {type: array, items: {$ref: "#/components/schemas/Verdict"}}
        normal: {type: array, items: {$ref: "#/components/schemas/Envelope"}}
        growth: {oneOf: [{$ref: "#/components/schemas/Growth"}, {type: "null"}], description: "Null unless a partition lags."}
        link: {oneOf: [{$ref: "#/components/schemas/Link"}, {type: "null"}], description: "Null unless its trouble is shared, or comes from another group."}
        answer: {type: string, description: "Why it has an alert, or why it has none."}
        description: {type: string, description: "Empty unless it is judged and has a cause."}
        next_step: {type: string}
        growth_table: {$ref: "#/components/schemas/Table"}
    Link:
      type: object
      required: [origin, related, evidence, advice]
      properties:
        origin: {type: string, description: "Such as \"host 192.0.2.7\". Empty if the groups are only related."}
        related: {type: array, items: {type: string}, description: "The other groups that are still in the same trouble; at most 100."}
        began: {type: string, format: date-time, description: "Absent if it was before lagwatch's history."}
        evidence: {type: string}
        advice: {type: string}
    GroupSeries:
      type: object
      required: [at, cluster, series]
      properties:
        at: {type: string, format: date-time}
        cluster: {type: string}
        series: {$ref: "#/components/schemas/LongSeries"}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    LongSeries:
      type: object
      required: [from, step_seconds, lag, behind, produce_rate, consume_rate]
      properties:
        from: {type: string, format: date-time}
        step_seconds: {type: number}
        lag: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "The most in each step. null is a gap."}
        behind: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "The same."}
        produce_rate: {type: array, items: {$ref: "#/components/schemas/Value"}}
        consume_rate: {type: array, items: {$ref: "#/components/schemas/Value"}}
    Scale:
      type: object
      required: [at, members, reason]
      properties:
        at: {type: string, format: date-time}
        members: {type: integer}
        reason: {type: string}
    Incidents:
      type: object
      required: [at, incidents, storms, truncated]
      properties:
        at: {type: string, format: date-time}
        incidents: {type: array, items: {$ref: "#/components/schemas/Incident"}}
        storms: {type: array, items: {$ref: "#/components/schemas/Incident"}, description: "Those that some of the incidents are part of. Empty with search, origin or storm."}
        truncated: {type: boolean, description: "There are more than 10,000, and the oldest are left out."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    IncidentPage:
      type: object
      description: Up to 50 rows, the open ones first and then the newest. A storm stands for its incidents, unless search, origin or storm is given.
      properties:
        at: {type: string, format: date-time}
        page: {type: integer}
        is_last: {type: boolean}
        position: {type: string, description: "Which rows these are, in words."}
        rows: {type: array, items: {$ref: "#/components/schemas/Incident"}}
        older: {type: string, format: date-time, description: "On the last page of over 10,000 incidents. Give it as to, for the rest."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Incident:
      type: object
      required: [id, cluster, group, labels, onset_at, opened_at, closed_at, updated_at, severity, summary, cause, rules, pages, acknowledged]
      properties:
        id: {type: string}
        cluster: {type: string}
        group: {type: string, description: "Empty for LagwatchBlind, and for a rule of log scope. A storm has __storm: and a number."}
        topic: {type: string, description: "Only for a rule of log scope."}
        labels: {type: object, additionalProperties: {type: string}}
        formerly: {type: array, items: {type: string}, description: "The labels and the cluster that it had before a change of the config, as name=value."}
        waits: {type: array, items: {$ref: "#/components/schemas/Waits"}, description: "The longest of each topic that was late. Only for an incident that can be called normal."}
        storm: {type: string, description: "The id of the storm that it is or was part of."}
        groups: {type: integer, description: "Only for a storm: the most incidents that it has had at once."}
        listed: {type: integer, description: "Only for a storm in a list: how many of the list's incidents are part of it."}
        open: {type: integer, description: "How many of those are open."}
        onset_at: {type: string, format: date-time}
        opened_at: {type: string, format: date-time}
        closed_at: {type: [string, "null"], format: date-time}
        updated_at: {type: string, format: date-time}
        resolution: {type: string, description: "As an alert's, subsided for a storm, or unknown if its end was not recorded. Absent while it is open."}
        severity: {type: string, description: "The highest that it reached."}
        summary: {type: string}
        cause: {type: string, description: "That of the alert which paged at its highest severity."}
        origin: {type: string}
        origin_group: {type: string, description: "The name of the upstream group, if the origin is one."}
        related: {type: array, items: {type: string}, description: "Up to 20 groups that have shared its trouble at any time, sorted."}
        related_truncated: {type: boolean, description: "There were more."}
        firings: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/Firing"}}, description: "Up to 8 for each rule, oldest first. Absent for a storm, and for an incident that an earlier release closed."}
        rules: {type: object, additionalProperties: {type: integer}, description: "How many alerts each rule fired."}
        pages: {type: integer, description: "Messages that were delivered, to all receivers together."}
        acknowledged: {oneOf: [{$ref: "#/components/schemas/Acknowledgement"}, {type: "null"}]}
        at: {type: string, format: date-time, description: "Only where one incident is asked for."}
        timeline: {type: array, items: {$ref: "#/components/schemas/TimelineEntry"}, description: "The same."}
        series: {oneOf: [{$ref: "#/components/schemas/Series"}, {type: "null"}], description: "The same."}
        incidents: {type: array, items: {$ref: "#/components/schemas/Incident"}, description: "The same, and only for a storm: those that are part of it."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        advice: {type: string, description: "Only for a storm: what to do first."}
        firing: {type: integer, description: "Only for a storm in the overview: how many of its groups fire."}
        shown: {$ref: "#/components/schemas/ShownIncident", description: "Not in the list of all incidents."}
    Firing:
      type: object
      description: A time for which one rule had a warning or critical alert in an incident.
      required: [from, pages]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time, description: "Absent while it lasts."}
        quiet_seconds: {type: number, description: "The gaps between the firings that were joined to make this one."}
        pages: {type: integer, description: "Delivered messages that listed one of the rule's alerts."}
    ShownIncident:
      type: object
      description: An incident in words.
      properties:
        title: {type: string}
        state: {$ref: "#/components/schemas/Phrase"}
        lasted: {type: string}
        parts: {type: string, description: "Only for a storm in a list: how many of its incidents are open."}
    Waits:
      type: object
      description: A kind of wait that stayed about as usual is absent.
      properties:
        topic: {type: string, description: "Only in an incident."}
        still_seconds: {type: number, description: "The group committed nothing, though it had its members."}
        stuck_seconds: {type: number, description: "A partition stood still, while the group committed on others."}
        away_seconds: {type: number, description: "Records waited for a group that had no members."}
        age_seconds: {type: number, description: "The age of a record, without what a standstill explains."}
        lasted_seconds: {type: number, description: "From falling behind until catching up."}
    Acceptances:
      type: object
      required: [at, acceptances]
      properties:
        at: {type: string, format: date-time}
        acceptances: {type: array, items: {$ref: "#/components/schemas/Acceptance"}}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Acceptance:
      type: object
      required: [id, cluster, group, labels, incident, author, reason, at, state, description, topics]
      properties:
        id: {type: string}
        cluster: {type: string}
        group: {type: string}
        labels: {type: object, additionalProperties: {type: string}, description: "Those of the group."}
        incident: {type: string}
        author: {type: string}
        reason: {type: string}
        at: {type: string, format: date-time}
        state: {type: string, description: "The first of waiting, in_force and lapsed that any of its topics has."}
        description: {type: string, description: "What it allows, in words."}
        topics: {type: array, items: {$ref: "#/components/schemas/AcceptedTopic"}}
    AcceptedTopic:
      type: object
      required: [topic, state, seen]
      properties:
        topic: {type: string}
        state: {type: string, description: "waiting while a wait has room to end, in_force, or lapsed if that wait did not end unaided."}
        seen: {$ref: "#/components/schemas/Waits"}
        allowed: {$ref: "#/components/schemas/Waits", description: "With the margins. Only while it is in force."}
        room_until: {type: string, format: date-time, description: "When the wait must have ended. Absent while it is in force."}
    NewAcceptance:
      type: object
      required: [author]
      properties:
        incident: {type: string, description: "Its id."}
        group: {type: string, description: "In place of incident: the group whose last incident of the past 7 days is meant."}
        cluster: {type: string, description: "Needed for a group that several have."}
        author: {type: string, description: "At most 256 bytes. A named user need not give it."}
        reason: {type: string, description: "At most 500 bytes."}
    Accepted:
      type: object
      required: [at, acceptance, reply]
      properties:
        at: {type: string, format: date-time}
        acceptance: {$ref: "#/components/schemas/Acceptance"}
        reply: {type: string, description: "All that the user needs to be told, in words."}
        repeat: {type: boolean, description: "The incident had been called normal already, and nothing has changed."}
    Acknowledgement:
      type: object
      required: [at, author]
      properties:
        at: {type: string, format: date-time}
        author: {type: string}
        severity: {type: string, description: "What the incident had then. The acknowledgement ends if it becomes more severe."}
    TimelineEntry:
      type: object
      required: [at, kind, text]
      properties:
        at: {type: string, format: date-time}
        kind: {type: string, description: "onset, fired, resolved, cause, link, rebalance, owner, storm, page, delivery, delay, withdrawal, ack, silence, normal or closed."}
        text: {type: string}
        receiver: {type: string}
        error: {type: string, description: "Why a message was given up on."}
    IncidentPart:
      type: object
      required: [at, summaries, open, settled, notes]
      properties:
        at: {type: string, format: date-time}
        summaries: {type: array, items: {$ref: "#/components/schemas/Incident"}}
        open: {type: array, items: {type: string}}
        settled: {type: boolean}
        notes: {type: array, items: {type: object}}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Objectives:
      type: object
      required: [at, objectives]
      properties:
        at: {type: string, format: date-time}
        objectives: {type: array, items: {$ref: "#/components/schemas/Standing"}}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        table: {$ref: "#/components/schemas/Table"}
    Standing:
      type: object
      required: [cluster, group, labels, within_seconds, share, watched_seconds, missed_seconds, budget_left]
      properties:
        cluster: {type: string}
        group: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        within_seconds: {type: number}
        share: {type: number}
        watched_seconds: {type: number, description: "On the days of the period, in UTC."}
        missed_seconds: {type: number}
        budget_left: {type: number, description: "As of now, whatever the period. Negative once it is spent."}
    Report:
      type: object
      required: [at, from, to, objectives, incidents, causes, rules, headroom, unmeasured]
      properties:
        at: {type: string, format: date-time}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        objectives: {type: array, items: {$ref: "#/components/schemas/Standing"}}
        incidents: {type: integer}
        causes: {type: array, items: {$ref: "#/components/schemas/IncidentCount"}}
        rules: {type: array, items: {$ref: "#/components/schemas/IncidentCount"}}
        headroom: {type: array, items: {$ref: "#/components/schemas/Forecast"}}
        unmeasured: {type: integer, description: "The groups whose capacity has not been measured."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        tables: {type: array, items: {$ref: "#/components/schemas/Table"}, description: "All of it in words."}
    IncidentCount:
      type: object
      required: [name, incidents, pages, seconds]
      properties:
        name: {type: string}
        incidents: {type: integer}
        pages: {type: integer, description: "Their delivered messages. For a rule, only those that listed one of its alerts."}
        seconds: {type: number, description: "Within the period, for which they were open or the rule fired."}
    Plan:
      type: object
      required: [at, traffic, groups]
      properties:
        at: {type: string, format: date-time}
        traffic: {type: number}
        groups: {type: array, items: {$ref: "#/components/schemas/Forecast"}}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Forecast:
      type: object
      required: [cluster, group, labels, members, partitions, peak_rate, member_rate, measured, headroom, verdict, members_needed, limit]
      properties:
        cluster: {type: string}
        group: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        members: {type: integer, description: "0 for a group that assigns its own partitions, whose rate is that of the whole."}
        partitions: {type: integer}
        peak_rate: {type: number}
        member_rate: {type: number}
        measured: {type: boolean, description: "If not, member_rate and headroom are lower bounds, and members_needed an upper one."}
        seen_at: {type: string, format: date-time, description: "When a member worked at that rate."}
        headroom: {type: number, description: "The multiple of its peak that its members can take."}
        verdict: {enum: [falls_behind, unproven, keeps_up]}
        members_needed: {type: integer, description: "0 if no number can be given."}
        limit: {enum: ["", hot_key, partitions]}
    Fleet:
      type: object
      required: [at, reports]
      properties:
        at: {type: string, format: date-time}
        reports: {type: object, description: "By cluster. Only replicas are meant to read a report."}
        storms: {type: object, description: "The same."}
    Exports:
      type: object
      required: [at, clusters]
      properties:
        at: {type: string, format: date-time}
        clusters: {type: object, description: "By cluster. Only replicas are meant to read it."}
    ThreadPart:
      type: object
      required: [busy, notes]
      properties:
        busy: {type: boolean, description: "This replica is writing to the thread."}
        notes: {type: array, items: {type: object}}
    Growth:
      type: object
      description: How a backlog grows on the lagging partitions. Each list has the ten places where it grows fastest.
      required: [onset, usual_is_known, total, partitions, members, hosts]
      properties:
        onset: {type: string, format: date-time}
        usual_is_known: {type: boolean, description: "False if the backlog is older than lagwatch's history."}
        total: {$ref: "#/components/schemas/GrowthLine"}
        partitions: {type: array, items: {$ref: "#/components/schemas/GrowthLine"}}
        members: {type: array, items: {$ref: "#/components/schemas/GrowthLine"}}
        hosts: {type: array, items: {$ref: "#/components/schemas/GrowthLine"}}
    GrowthLine:
      type: object
      description: In records a second. The sum of added and dropped is growth.
      required: [place, usual, added, dropped, growth]
      properties:
        place: {type: string}
        usual: {type: number, description: "What producers wrote before the onset."}
        added: {type: number, description: "How much more they write now."}
        dropped: {type: number, description: "How much less than usual the group consumes."}
        growth: {type: number}
    Verdict:
      type: object
      required: [rule, subject, state, held, remaining, expr, clear, fingerprint, labels, silenced_by, goes_to]
      properties:
        rule: {type: string}
        subject: {type: string}
        state: {type: string}
        held: {type: string}
        remaining: {type: [number, "null"], description: "Seconds until it fires or resolves."}
        expr: {type: array, items: {$ref: "#/components/schemas/Part"}}
        clear: {type: array, items: {$ref: "#/components/schemas/Part"}}
        fingerprint: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        silenced_by: {type: array, items: {type: string}}
        goes_to: {type: array, items: {$ref: "#/components/schemas/Destination"}}
        shown: {$ref: "#/components/schemas/Phrase"}
        routing: {type: string, description: "Its silences and receivers in words."}
    Part:
      type: object
      required: [depth, text, value]
      properties:
        depth: {type: integer}
        text: {type: string}
        value: {type: string}
    Destination:
      type: object
      required: [receiver, route, muted]
      properties:
        receiver: {type: string}
        route: {type: integer, description: "From 1, or 0 if none was needed."}
        muted: {type: boolean}
    Trial:
      type: object
      required: [at, "true", "false", unknown, matches]
      properties:
        at: {type: string, format: date-time}
        "true": {type: integer}
        "false": {type: integer}
        unknown: {type: integer}
        matches: {type: array, items: {$ref: "#/components/schemas/Match"}, description: "The worst 50 for which it is true: by behind, then lag, then name."}
        logs: {type: object, additionalProperties: {type: integer}, description: "Only with local, for replicas to count a log once. By cluster/topic: 0 unknown, 1 false, 2 true."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Match:
      type: object
      required: [cluster, group, subject, signals]
      properties:
        cluster: {type: string}
        group: {type: string}
        subject: {type: string}
        signals: {type: array, items: {$ref: "#/components/schemas/Part"}}
        behind: {$ref: "#/components/schemas/Value"}
        lag: {$ref: "#/components/schemas/Value"}
    Alerts:
      type: object
      required: [at, alerts]
      properties:
        at: {type: string, format: date-time}
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        missing: {type: array, items: {type: string}, description: "Why some replicas' alerts are left out. Absent if none is."}
    Alert:
      type: object
      required: [fingerprint, state, held, silenced_by, labels, annotations, active_at, fired_at]
      properties:
        fingerprint: {type: string}
        state: {enum: [pending, firing]}
        held: {type: boolean}
        silenced_by: {type: array, items: {type: string}}
        labels: {type: object, additionalProperties: {type: string}}
        annotations: {type: object, additionalProperties: {type: string}}
        active_at: {type: string, format: date-time}
        fired_at: {type: [string, "null"], format: date-time}
        recovering: {type: boolean, description: "Its group is catching up. Absent if not."}
        receipts: {type: array, items: {$ref: "#/components/schemas/Receipt"}, description: "Only in a trouble. Empty while it is pending, and if its route has no receiver."}
        shown: {$ref: "#/components/schemas/Phrase", description: "Only in a trouble."}
    Receipt:
      type: object
      description: Whether one alert has reached one receiver.
      required: [receiver, state, why]
      properties:
        receiver: {type: string}
        state: {enum: [delivered, waiting, failing, lost, muted, unknown], description: "A failing message is tried again, and a lost one is not. Only a replica of an earlier release says unknown."}
        at: {type: string, format: date-time, description: "When it was delivered or lost."}
        why: {type: string, description: "Empty if it was delivered."}
    Troubles:
      type: object
      required: [at, matched, paging, troubles]
      properties:
        at: {type: string, format: date-time}
        matched: {type: integer, description: "Before the limit."}
        paging: {type: integer, description: "How many of those have a firing warning or critical alert."}
        troubles: {type: array, items: {$ref: "#/components/schemas/Trouble"}, description: "Those that page come first, in the order of the groups, and those of storms last."}
        storms: {type: array, items: {$ref: "#/components/schemas/Incident"}, description: "Those that are open."}
        in_storm: {type: object, additionalProperties: {type: integer}, description: "How many of the paging troubles are part of each storm, by its id."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        incidents: {type: integer, description: "How many of those have an incident."}
    Trouble:
      type: object
      description: The pending and firing alerts of one group, of one log, or of lagwatch itself.
      required: [cluster, key, alerts, more_alerts, incident]
      properties:
        cluster: {type: string}
        key: {type: string, description: "Tells it from the cluster's others."}
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}, description: "The worst 20."}
        more_alerts: {type: integer}
        incident: {oneOf: [{$ref: "#/components/schemas/Incident"}, {type: "null"}]}
        group: {$ref: "#/components/schemas/Group", description: "With only the signals that decide its rank. Absent if it has none."}
        title: {type: string}
        since: {type: string, format: date-time, description: "Its incident's onset, or else when its worst alert became active."}
        matchers: {type: array, items: {type: string}, description: "Of a silence for all its alerts."}
    Reach:
      type: object
      required: [at, alert_count, alerts, group_count, groups]
      properties:
        at: {type: string, format: date-time}
        alert_count: {type: integer, description: "The pending and firing alerts that it matches."}
        alerts: {type: array, items: {type: string}, description: "The summaries of the first 10."}
        group_count: {type: integer, description: "The groups that have such an alert, or may have one later."}
        groups: {type: array, items: {type: string}, description: "The first 10."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        covered: {$ref: "#/components/schemas/Names", description: "Those of the groups that could no longer page."}
        partly: {$ref: "#/components/schemas/Names", description: "The others."}
        logs: {$ref: "#/components/schemas/Names", description: "The topics that have, or may have, such an alert of their own."}
        held_back: {type: array, items: {type: string}, description: "The rules that it would match, of the groups that it covers partly."}
        escaping: {type: array, items: {type: string}, description: "The rules by which those could still page."}
        says: {type: array, items: {$ref: "#/components/schemas/Phrase"}, description: "All of that in sentences."}
    Names:
      type: object
      description: Some groups or topics. With several clusters, each name is followed by its own.
      properties:
        count: {type: integer}
        first: {type: array, items: {type: string}, description: "Up to 10."}
    Rules:
      type: object
      required: [at, rules, reload]
      properties:
        at: {type: string, format: date-time}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        reload: {$ref: "#/components/schemas/Reload"}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
        team_problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
    Rule:
      type: object
      required: [name, scope, severity, expr, file, subjects, pending, firing, health]
      properties:
        name: {type: string}
        scope: {enum: [group, topic, partition, log]}
        severity: {enum: [info, warning, critical]}
        expr: {type: string}
        file: {type: string}
        subjects: {type: integer}
        pending: {type: integer}
        firing: {type: integer}
        team: {type: string, description: "Whose groups alone it judges. Absent for a common rule."}
        health: {enum: [ok, unmatched, unknown]}
        shown: {$ref: "#/components/schemas/Phrase", description: "Its health, or that its file has since been broken."}
    Reload:
      type: object
      required: [at, ok, problems, failures]
      properties:
        at: {type: string, format: date-time}
        ok: {type: boolean}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
        failures: {type: integer}
        awaits_restart: {type: array, items: {type: string}, description: "The config's keys that have changed, and do not reload."}
    Problem:
      type: object
      required: [file, line, column, message, warning]
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        message: {type: string}
        warning: {type: boolean}
    Receivers:
      type: object
      required: [at, receivers, deliveries]
      properties:
        at: {type: string, format: date-time}
        receivers: {type: array, items: {$ref: "#/components/schemas/Receiver"}}
        deliveries: {type: array, items: {$ref: "#/components/schemas/Delivery"}, description: "The last 1,000 of this run."}
        unsent: {type: array, items: {$ref: "#/components/schemas/Delivery"}, description: "Those that wait, for up to 100 incidents of each receiver."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Receiver:
      type: object
      required: [name, state, state_text, sent, retried, rejected, dropped, waiting, last_error, refused]
      properties:
        name: {type: string}
        sent: {type: integer}
        retried: {type: integer}
        rejected: {type: integer}
        dropped: {type: integer}
        waiting: {type: integer}
        state: {type: string, description: "ok, failing, or untried if nothing has been tried since the start or since its failure was forgotten."}
        state_text: {type: string, description: "The same in one sentence, without a time."}
        failing_since: {type: string, format: date-time, description: "Only while it is failing."}
        last_error: {type: string, description: "Empty unless it is failing."}
        refused: {type: boolean, description: "The error will not pass with time."}
    Delivery:
      type: object
      required: [at, receiver, cluster, group, reason, severity, summary, error]
      properties:
        at: {type: string, format: date-time}
        receiver: {type: string}
        cluster: {type: string}
        group: {type: string}
        reason: {type: string}
        severity: {type: string}
        summary: {type: string}
        error: {type: string, description: "Why it was not delivered. Empty if it was."}
        done_at: {type: string, format: date-time, description: "When it was delivered or given up on. at is when it was decided on."}
    Status:
      type: object
      required: [at, version, recording, clusters, reload, store_error, state_damage, replicas]
      properties:
        at: {type: string, format: date-time}
        version: {type: string}
        recording: {type: boolean}
        clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
        reload: {$ref: "#/components/schemas/Reload"}
        store_error: {type: string}
        history_error: {type: string, description: "Why history or incidents are not being kept. Empty if they are."}
        delivery_error: {type: string, description: "Why nobody can be told of an alert. Absent if someone can."}
        state_damage: {type: string}
        broken_teams: {type: array, items: {type: string}, description: "Those whose files have a mistake. Absent if there are none."}
        user: {$ref: "#/components/schemas/User", description: "Who has asked. Absent unless they are signed in."}
        longest_silence_seconds: {type: number, description: "Absent if there is no limit."}
        replicas: {type: array, items: {$ref: "#/components/schemas/Replica"}, description: "This one first. Empty without --replica-group."}
        failing_receivers: {type: array, items: {type: string}}
        notices: {type: array, items: {$ref: "#/components/schemas/Phrase"}, description: "All that is wrong with lagwatch itself, in sentences."}
        fixed_author: {type: string, description: "The name that is recorded for this user's changes, whatever they give. Absent if they can give one."}
    User:
      type: object
      required: [name, teams, admin]
      properties:
        name: {type: string}
        teams: {type: array, items: {type: string}}
        admin: {type: boolean, description: "They may act beyond their teams' groups."}
    Teams:
      type: object
      required: [at, teams, unowned, contested]
      properties:
        at: {type: string, format: date-time}
        teams: {type: array, items: {$ref: "#/components/schemas/Team"}}
        unowned: {$ref: "#/components/schemas/Strays", description: "No team claims them."}
        contested: {$ref: "#/components/schemas/Strays", description: "Several teams claim them."}
        missing: {type: array, items: {type: string}, description: "Why the answer may not be whole. Absent if it is."}
    Team:
      type: object
      required: [name, file, ok, in_force, problems, receivers, groups]
      properties:
        name: {type: string}
        file: {type: string}
        ok: {type: boolean, description: "Its file has no mistake."}
        in_force: {type: boolean, description: "False only if its file has never been right."}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
        receivers: {type: array, items: {type: string}}
        groups: {type: integer}
    Strays:
      type: object
      required: [count, groups]
      properties:
        count: {type: integer}
        groups: {type: array, items: {$ref: "#/components/schemas/Stray"}, description: "The first 200."}
    Stray:
      type: object
      required: [cluster, group]
      properties:
        cluster: {type: string}
        group: {type: string}
        claimed_by: {type: array, items: {type: string}}
        owner: {type: string, description: "The team that has it all the same. Absent if none does."}
    Replica:
      type: object
      required: [id, url, groups, shards, error]
      properties:
        id: {type: string}
        url: {type: string}
        groups: {type: integer}
        shards: {type: integer}
        error: {type: string, description: "Why it cannot be asked, in which case its counts are unknown."}
    Memberships:
      type: object
      required: [at, clusters]
      properties:
        at: {type: string, format: date-time}
        clusters: {type: array, items: {$ref: "#/components/schemas/Membership"}}
    Membership:
      type: object
      required: [cluster, self, leased, shards, announcing_blindness, peers]
      properties:
        cluster: {type: string}
        self: {$ref: "#/components/schemas/Peer"}
        leased: {type: boolean, description: "It is in touch with its group, and so may send."}
        shards: {type: integer}
        announcing_blindness: {type: boolean}
        peers: {type: array, items: {$ref: "#/components/schemas/Peer"}}
    Peer:
      type: object
      required: [id, url]
      properties:
        id: {type: string, description: "New at each start."}
        url: {type: string}
    Cluster:
      type: object
      required: [cluster, ready, blind, loaded, shards, groups]
      properties:
        cluster: {type: string}
        ready: {type: boolean}
        blind: {type: boolean}
        reason: {type: string, description: "What cannot be read, and why. Absent if all can be."}
        loaded: {type: number, description: "From 0 to 1."}
        shards: {type: object, additionalProperties: {type: integer}}
        groups: {type: integer}
        shown: {$ref: "#/components/schemas/Phrase"}
    Silences:
      type: object
      required: [at, silences]
      properties:
        at: {type: string, format: date-time}
        silences: {type: array, items: {$ref: "#/components/schemas/Silence"}}
    OneSilence:
      type: object
      required: [at, silence]
      properties:
        at: {type: string, format: date-time}
        silence: {$ref: "#/components/schemas/Silence"}
    Silence:
      type: object
      required: [id, matchers, starts_at, ends_at, until_caught_up, author, reason]
      properties:
        id: {type: string}
        matchers: {type: array, items: {type: string}}
        starts_at: {type: string, format: date-time}
        ends_at: {type: string, format: date-time}
        until_caught_up: {type: boolean}
        author: {type: string}
        reason: {type: string}
        team: {type: string, description: "The team whose allowance it counts towards. Absent for an admin's."}
    NewSilence:
      type: object
      description: The name of a user who is signed in replaces author, or is added to it.
      required: [matchers, author, reason]
      properties:
        matchers: {type: array, items: {type: string}, description: "Such as group=billing."}
        starts_at: {type: string, format: date-time}
        ends_at: {type: string, format: date-time}
        for: {type: string, description: "Such as 2h, in place of ends_at."}
        until_caught_up: {type: boolean}
        author: {type: string}
        reason: {type: string}
