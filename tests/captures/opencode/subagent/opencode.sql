CREATE TABLE `project` (
          `id` text PRIMARY KEY,
          `worktree` text NOT NULL,
          `vcs` text,
          `name` text,
          `icon_url` text,
          `icon_url_override` text,
          `icon_color` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_initialized` integer,
          `sandboxes` text NOT NULL,
          `commands` text
        );
INSERT INTO "project" VALUES('a8463585da1f2e817131d5c1cc95724f629c4569','/home/dev/project','git',NULL,NULL,NULL,NULL,1798873412267,1798873735099,NULL,'[]',NULL);
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d2aca0b1bffeVY7Ni34TMxb5R2','a8463585da1f2e817131d5c1cc95724f629c4569',NULL,NULL,'silent-engine','/home/dev/project','','Scripted session','1.19.5',NULL,0,0,0,NULL,NULL,0.0,200,40,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','build','{"id":"mock-coder","providerID":"mock","variant":"default"}',1798873412837,1798873415053,NULL,NULL);
INSERT INTO "session" VALUES('ses_d2aca0506ffeEJYi3z63B606fo','a8463585da1f2e817131d5c1cc95724f629c4569',NULL,'ses_d2aca0b1bffeVY7Ni34TMxb5R2','eager-nebula','/home/dev/project','','Add limiter (@general subagent)','1.19.5',NULL,0,0,0,NULL,NULL,0.0,200,40,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"},{"permission":"task","pattern":"*","action":"deny"}]','general','{"id":"mock-coder","providerID":"mock","variant":"default"}',1798873414393,1798873414898,NULL,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d535f5260012NzR4IfuBCfol2','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873412902,1798873415020,'{"role":"user","time":{"created":1798873412902},"agent":"build","model":{"providerID":"mock","modelID":"mock-coder"},"summary":{"diffs":[{"file":"src/limiter.py","patch":"Index: src/limiter.py\n===================================================================\n--- src/limiter.py\t\n+++ src/limiter.py\t\n@@ -0,0 +1,5 @@\n+LIMIT = 10\n+\n+\n+def allow(n):\n+    return n < LIMIT\n","additions":5,"deletions":0,"status":"added"}]}}');
INSERT INTO "message" VALUES('msg_2d535f84e0010o2m40Lf9K30Or','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873413710,1798873414948,'{"parentID":"msg_2d535f5260012NzR4IfuBCfol2","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-coder","providerID":"mock","time":{"created":1798873413710,"completed":1798873414947},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d535fb07001KfEABG08z20YWT','ses_d2aca0506ffeEJYi3z63B606fo',1798873414408,1798873415003,'{"role":"user","time":{"created":1798873414408},"agent":"general","model":{"providerID":"mock","modelID":"mock-coder"},"summary":{"diffs":[{"file":"src/limiter.py","patch":"Index: src/limiter.py\n===================================================================\n--- src/limiter.py\t\n+++ src/limiter.py\t\n@@ -0,0 +1,5 @@\n+LIMIT = 10\n+\n+\n+def allow(n):\n+    return n < LIMIT\n","additions":5,"deletions":0,"status":"added"}]}}');
INSERT INTO "message" VALUES('msg_2d535fb34001K8ZtuhheIpTA9Y','ses_d2aca0506ffeEJYi3z63B606fo',1798873414452,1798873414670,'{"parentID":"msg_2d535fb07001KfEABG08z20YWT","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-coder","providerID":"mock","time":{"created":1798873414452,"completed":1798873414668},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d535fc120018HAXKTdUV6PSr6','ses_d2aca0506ffeEJYi3z63B606fo',1798873414674,1798873414889,'{"parentID":"msg_2d535fb07001KfEABG08z20YWT","role":"assistant","mode":"general","agent":"general","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-coder","providerID":"mock","time":{"created":1798873414674,"completed":1798873414888},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2d535fd27001vwmnNJJJ6MilEz','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873414951,1798873415049,'{"parentID":"msg_2d535f5260012NzR4IfuBCfol2","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-coder","providerID":"mock","time":{"created":1798873414951,"completed":1798873415048},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d535f52e001EkjPS3wLwvBi4p','msg_2d535f5260012NzR4IfuBCfol2','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873412914,1798873412916,'{"type":"text","text":"\"Delegate the limiter to a worker\""}');
INSERT INTO "part" VALUES('prt_2d535faef001wZuh86HeUJOU7W','msg_2d535f84e0010o2m40Lf9K30Or','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873414383,1798873414896,'{"type":"tool","tool":"task","callID":"call_0002","state":{"status":"completed","input":{"description":"Add limiter","prompt":"Worker task: create src/limiter.py","subagent_type":"general"},"output":"<task id=\"ses_d2aca0506ffeEJYi3z63B606fo\" state=\"completed\">\n<task_result>\nCreated src/limiter.py.\n</task_result>\n</task>","metadata":{"parentSessionId":"ses_d2aca0b1bffeVY7Ni34TMxb5R2","sessionId":"ses_d2aca0506ffeEJYi3z63B606fo","model":{"modelID":"mock-coder","providerID":"mock"},"truncated":false},"title":"Add limiter","time":{"start":1798873414399,"end":1798873414895}}}');
INSERT INTO "part" VALUES('prt_2d535fb0e001h6W5fhY70cWbaf','msg_2d535fb07001KfEABG08z20YWT','ses_d2aca0506ffeEJYi3z63B606fo',1798873414422,1798873414423,'{"type":"text","text":"Worker task: create src/limiter.py"}');
INSERT INTO "part" VALUES('prt_2d535fb7d001Pri50CezFeDR18','msg_2d535fb34001K8ZtuhheIpTA9Y','ses_d2aca0506ffeEJYi3z63B606fo',1798873414525,1798873414566,'{"type":"tool","tool":"write","callID":"call_0004","state":{"status":"completed","input":{"filePath":"/home/dev/project/src/limiter.py","content":"LIMIT = 10\n\n\ndef allow(n):\n    return n < LIMIT\n"},"output":"Wrote file successfully.","metadata":{"diagnostics":{},"filepath":"/home/dev/project/src/limiter.py","exists":false,"truncated":false},"title":"src/limiter.py","time":{"start":1798873414541,"end":1798873414563}}}');
INSERT INTO "part" VALUES('prt_2d535fc04001k7bYLIpbNqUF5H','msg_2d535fb34001K8ZtuhheIpTA9Y','ses_d2aca0506ffeEJYi3z63B606fo',1798873414660,1798873414662,'{"type":"patch","hash":"8e472a05d1a2b4d22c1eb5d724ce47488369d202","files":["/home/dev/project/src/limiter.py"]}');
INSERT INTO "part" VALUES('prt_2d535fcbf0017orEQYrdY0lvP3','msg_2d535fc120018HAXKTdUV6PSr6','ses_d2aca0506ffeEJYi3z63B606fo',1798873414847,1798873414854,'{"type":"text","text":"Created src/limiter.py.","time":{"start":1798873414847,"end":1798873414852}}');
INSERT INTO "part" VALUES('prt_2d535fd20001ckSaNbp1Vnrzrj','msg_2d535f84e0010o2m40Lf9K30Or','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873414944,1798873414945,'{"type":"patch","hash":"8e472a05d1a2b4d22c1eb5d724ce47488369d202","files":["/home/dev/project/src/limiter.py"]}');
INSERT INTO "part" VALUES('prt_2d535fd4d001721M6xA4jB9ZIt','msg_2d535fd27001vwmnNJJJ6MilEz','ses_d2aca0b1bffeVY7Ni34TMxb5R2',1798873414989,1798873414992,'{"type":"text","text":"The worker added it.","time":{"start":1798873414989,"end":1798873414992}}');
